package wire

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/engine"
	"firn/shared/sqltext"
)

type binding struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

// node turns a bound value into the literal that stands in its place.
func (b binding) node() (dialect.Node, error) {
	text, single := b.Value.(string)
	switch {
	case b.Value == nil:
		return dialect.Node{Kind: dialect.Word, Text: "NULL"}, nil
	case !single:
	case b.Type == "TEXT":
		return dialect.Node{Kind: dialect.String, Text: text}, nil
	case b.Type == "BOOLEAN":
		return dialect.Node{Kind: dialect.Word, Text: strings.ToUpper(strconv.FormatBool(text == "true"))}, nil
	case b.Type == "FIXED" || b.Type == "REAL":
		_, err := strconv.ParseFloat(text, 64)
		return dialect.Node{Kind: dialect.Number, Text: text}, err
	}
	return dialect.Node{}, dialect.Unsupported("binding an array, or a value of type %s", b.Type)
}

// encodeResult writes a result in the protocol's JSON format, where every cell is text.
func encodeResult(result engine.Result, data map[string]any) {
	types := make([]map[string]any, len(result.Columns))
	for i, column := range result.Columns {
		t := column.Type
		types[i] = map[string]any{"name": string(column.Name), "type": strings.ToLower(string(t.Kind)), "nullable": true}
		switch t.Kind {
		case sqltext.Number:
			types[i]["type"] = "fixed"
			types[i]["precision"] = t.Size
			types[i]["scale"] = t.Scale
		case sqltext.Float:
			types[i]["type"] = "real"
		case sqltext.Varchar:
			types[i]["type"] = "text"
			types[i]["length"] = t.Size
		default:
			types[i]["scale"] = t.Size
		}
	}
	rows := make([][]any, len(result.Rows))
	for i, row := range result.Rows {
		rows[i] = make([]any, len(row))
		for j, value := range row {
			if value != nil {
				rows[i][j] = encodeCell(value, result.Columns[j].Type)
			}
		}
	}
	data["statementTypeId"] = result.Type
	data["queryResultFormat"] = "json"
	data["rowtype"] = types
	data["rowset"] = rows
	data["total"] = len(rows)
	data["returned"] = len(rows)
}

func encodeCell(value any, t sqltext.Type) string {
	switch v := value.(type) {
	case duckdb.Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)
		return new(big.Rat).SetFrac(v.Value, unit).FloatString(int(v.Scale))
	case []byte:
		return hex.EncodeToString(v)
	case time.Time:
		switch t.Kind {
		case sqltext.Date:
			return strconv.FormatInt(v.Unix()/86400, 10)
		case sqltext.Time:
			return fmt.Sprintf("%d.%09d", v.Hour()*3600+v.Minute()*60+v.Second(), v.Nanosecond())
		default:
			return fmt.Sprintf("%d.%09d", v.Unix(), v.Nanosecond())
		}
	default:
		return fmt.Sprint(v)
	}
}
