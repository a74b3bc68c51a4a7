package column_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/column"
)

func same(t *testing.T, what, want, got string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestName(t *testing.T) {
	for path, want := range map[string]string{
		"context.page.url": "CONTEXT_PAGE_URL", "userId": "USER_ID", "userID": "USER_ID", "User ID ": "USER_ID", "order-id": "ORDER_ID",
		"HTTPStatus": "HTTP_STATUS", "userIDs": "USER_IDS", "sha256Sum": "SHA256_SUM", "S3URL": "S3URL", "Price (USD)": "PRICE_USD", "Price（USD）": "PRICE_USD",
		"_id": "_ID", "a._b": "A__B", "$os": "_OS", "@type": "_TYPE", "1st": "_1ST", "a.1": "A_1", "No.": "NO", "": "_UNNAMED",
		"reactions.+1": "REACTIONS_PLUS_1", "reactions.-1": "REACTIONS_MINUS_1", "%": "U0025", "👍": "U1F44D",
		"order": "ORDER", "current_date": "_CURRENT_DATE", "localtime": "_LOCALTIME", "constraint": "_CONSTRAINT",
		"имяКлиента": "ИМЯ_КЛИЕНТА", "名前": "名前", "cafe\u0301": "CAFÉ", "नाम": "नाम", "größe": "GRÖßE", `a"; DROP`: "A_DROP",
	} {
		same(t, path, want, column.Name(path))
		same(t, want+" again", want, column.Name(want))
	}
	long := strings.Repeat("é", 200)
	if one, other := column.Name(long+"1"), column.Name(long+"2"); one == other || len(one) > 255 || !strings.HasPrefix(one, "ÉÉ") {
		t.Errorf("long names became %s and %s", one, other)
	}
}

func TestJitsuNames(t *testing.T) {
	repeat := strings.Repeat
	for path, want := range map[string]string{
		"userId":                         "USERID",
		"context.page.URL":               "CONTEXT_PAGE_URL",
		"Price (USD)":                    "PRICE__USD_",
		"$os":                            "_OS",
		"имя":                            "___",
		"café":                           "CAF_",
		"order":                          "ORDER",
		"1stVisit":                       "1stvisit",
		"a.1st":                          "A_1ST",
		"":                               "_UNNAMED",
		"a.":                             "A_",
		"current_date":                   "_CURRENT_DATE",
		repeat("x", 251):                 repeat("X", 251),
		"ab" + repeat("x", 251):          repeat("X", 251),
		"one.two." + repeat("x", 244):    "ON_TWO_" + repeat("X", 244),
		"one.two." + repeat("x", 246):    "ON_TW_XX",
		"_one.stone." + repeat("x", 241): "_ON_STON_" + repeat("X", 241),
		repeat("abc.", 100) + "1z":       repeat("AB_", 83) + "1Z",
		repeat("1bc.", 1<<16) + "z1":     repeat("1b_", 83) + "z1",
	} {
		same(t, fmt.Sprintf("%.20q", path), want, column.Jitsu.Column(path))
		same(t, fmt.Sprintf("the column of %.20q", path), want, column.Jitsu.Column(want))
	}
}

func TestTwinsKeepTheirColumns(t *testing.T) {
	n := column.NewNamer(column.Name, nil, nil)
	n.Claim("Margin %")
	same(t, "before they stand side by side", "MARGIN", n.Column("Margin"))
	n.Separate([]string{"Margin", "Margin $", "Margin %"})
	n.Separate([]string{column.FieldKey("a.b"), "a.b"})
	n.Separate([]string{"x", column.Repeated("x", 2)})

	n = column.NewNamer(column.Name, nil, n.Remembered())
	for field, want := range map[string]string{
		"Margin %": "MARGIN", "Margin": "MARGIN__2", "Margin $": "MARGIN__3", "margin": "MARGIN__2", "Margin ($)": "MARGIN__3",
		"Margin 2": "MARGIN_2", "MARGIN__2": "MARGIN__2", `a\.b`: "A_B", "a.b": "A_B__2", "x": "X", `x\#2`: "X__2",
	} {
		same(t, field, want, n.Column(field))
	}
	if n.Separate([]string{"Margin", "Margin %"}) {
		t.Error("twins were moved a second time")
	}
}

func TestQuotedColumnsAreFilled(t *testing.T) {
	n := column.NewNamer(column.Name, []string{"userId", "Margin", "Margin %", "name", "NAME"}, nil)
	for field, want := range map[string]string{
		"userId": "userId", "user_id": "userId", "margin": "Margin", "Margin %": "Margin %", "name": "NAME", "other": "OTHER",
	} {
		same(t, field, want, n.Column(field))
	}
}
