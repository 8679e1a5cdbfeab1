package pack

import (
	"bytes"
	"encoding/binary"

	"github.com/berth/berth/backends/change"
)

// applyDelta follows a delta: the two sizes, then orders to copy from the base or to insert.
func applyDelta(base, delta []byte) ([]byte, error) {
	orders := bytes.NewBuffer(delta)
	baseSize, _ := binary.ReadUvarint(orders)
	size, err := binary.ReadUvarint(orders)
	if err != nil || baseSize != uint64(len(base)) || size > change.MaxFileSize {
		return nil, errDamaged
	}
	var result []byte
	for orders.Len() > 0 && uint64(len(result)) < size {
		order, _ := orders.ReadByte()
		if order&0x80 == 0 {
			result = append(result, orders.Next(int(order))...)
			continue
		}
		start, length := sparseNumber(orders, order&0x0f), sparseNumber(orders, order>>4&0x07)
		if length == 0 {
			length = 0x10000
		}
		if start+length > baseSize {
			return nil, errDamaged
		}
		result = append(result, base[start:start+length]...)
	}
	if uint64(len(result)) != size || orders.Len() > 0 {
		return nil, errDamaged
	}
	return result, nil
}

// sparseNumber reads those of a number's bytes that present has a bit for, lowest first.
func sparseNumber(in *bytes.Buffer, present byte) (n uint64) {
	for shift := 0; present != 0; shift, present = shift+8, present>>1 {
		if present&1 != 0 {
			b, _ := in.ReadByte() // a short delta gives the wrong size
			n |= uint64(b) << shift
		}
	}
	return n
}
