# Deploys prod with no stored key. docs/deployment.md says what to set up first.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

# One at a time, and never cancelled halfway.
concurrency: deploy-prod

jobs:
  deploy:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    environment: prod
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install firn and the CDK's command
        env:
          FIRN_URL: ${{ vars.FIRN_URL }}
          FIRN_SHA256: ${{ vars.FIRN_SHA256 }}
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location --output firn.tar.gz "$FIRN_URL"
          echo "$FIRN_SHA256  firn.tar.gz" | sha256sum --check
          tar -xzf firn.tar.gz
          echo "$PWD/firn-linux-amd64" >> "$GITHUB_PATH"
          npm install --global aws-cdk@2
      - run: firn validate --env prod
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::111122223333:role/firn-deploy
          aws-region: us-east-1
      - run: cdk deploy -c env=prod --require-approval never
      - run: firn doctor --env prod
