// What page.go hands to the scripts. Times are seconds since 1970.

declare const dagre: typeof import("@dagrejs/dagre");

type State = "unused" | "ok" | "warning" | "unknown" | "attention";
type Maybe = number | null;

interface Data {
  now: number;
  archive: { views: Record<string, { holding: string; length: number }[]>; labels: Record<string, string>; narrowed: boolean };
  checks: { rules: Rule[] | null; windows: Span[] | null };
  loads: { loads: Load[] | null; windows: Span[] | null };
  lineage: { objects: Thing[] | null; edges: Edge[] | null };
}

/** A window of window.go. */
interface Span {
  label: string;
  from: number;
  slice: number;
}

interface Rule {
  table: string;
  name: string;
  where?: string;
  owner?: string;
  status: string;
  verdict: State;
  value: string;
  unit: string;
  expected: string;
  measured: string;
  message?: string;
  query?: string;
  runs: number;
  failures: number;
  errors: number;
  growth?: boolean;
  plots: { steps: number[]; values: Maybe[]; low: Maybe[]; high: Maybe[]; marks: string }[];
}

interface Load {
  name: string;
  table: string;
  files: number;
  records: number;
  bars: [start: number, records: number, quarantined: number, unmapped: number][][];
}

/** An object of lineage.go. */
interface Thing {
  name: string;
  domain: string;
  tags?: Tag[];
}

interface Tag {
  column?: string;
  name: string;
  value?: string;
  mask?: string;
  source?: string;
  dropped?: boolean;
}

interface Edge {
  from: number;
  to: number;
  kind: string;
  last?: string;
}

/** A Thing with all that touches it. */
interface Vertex extends Thing {
  index: number;
  rules: Rule[];
  upstream: Link[];
  downstream: Link[];
}

interface Link {
  other: Vertex;
  edge: Edge;
}
