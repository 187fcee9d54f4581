package crypt

import (
	"encoding/binary"
	"hash/crc32"
)

// A header is a version, the wrapped key's length, the wrapped key and a
// checksum. Without the checksum, damage to the name of a key would pass for a
// key that is missing, and be waited on for ever.
const (
	version   = 1
	wrappedAt = 3
)

func makeHeader(wrapped []byte) []byte {
	header := append(binary.BigEndian.AppendUint16([]byte{version}, uint16(len(wrapped))), wrapped...)
	return binary.BigEndian.AppendUint32(header, crc32.ChecksumIEEE(header))
}

func readHeader(sealed []byte) (header, wrapped []byte, err error) {
	if len(sealed) < wrappedAt || sealed[0] != version {
		return nil, nil, ErrDamaged
	}
	end := wrappedAt + int(binary.BigEndian.Uint16(sealed[1:]))
	if len(sealed) < end+crc32.Size || crc32.ChecksumIEEE(sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return nil, nil, ErrDamaged
	}
	return sealed[:end+crc32.Size], sealed[wrappedAt:end], nil
}
