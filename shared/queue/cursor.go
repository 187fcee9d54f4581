package queue

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// A cursor is JSON and a checksum. It is not signed: whatever it says, it only
// picks a place within the destination that the caller was allowed to read.
const maxCursorBytes = 1 << 20

var errBadCursor = problem.New(problem.InvalidCursor, "cursor is not one that this call gave out; leave it out to start again").At("cursor")

type cursorShape interface{ filterCursor | scanCursor }

func encodeCursor[C cursorShape](cursor C) string {
	// These shapes hold nothing that can fail to encode.
	encoded, _ := wire.Marshal(cursor)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(encoded, crc32.ChecksumIEEE(encoded)))
}

func decodeCursor[C cursorShape](text string, into *C) error {
	if len(text) > maxCursorBytes {
		return errBadCursor
	}
	raw, err := base64.RawURLEncoding.DecodeString(text)
	end := len(raw) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(raw[:end]) != binary.BigEndian.Uint32(raw[end:]) || wire.UnmarshalRequest(raw[:end], into) != nil {
		return errBadCursor
	}
	return nil
}

// checkedIndexCursor turns one that the table would refuse into the start.
func checkedIndexCursor(cursor table.Cursor) table.Cursor {
	const longest = 100
	if _, ok := page.AddressOf(cursor.Key); !ok || cursor.Key.SK == "" || cursor.IndexSK == "" || len(cursor.Key.SK)+len(cursor.IndexSK) > longest {
		return table.Cursor{}
	}
	return cursor
}
