package toy

import "encoding/binary"

const (
	ggufVersion uint32 = 3
	// alignment is that of each tensor's data, in bytes.
	alignment = 32
	// float32Tensor is the type of a tensor that is not quantised.
	float32Tensor uint32 = 0
)

// The types of a setting's value.
const (
	uint32Type  uint32 = 4
	int32Type   uint32 = 5
	float32Type uint32 = 6
	boolType    uint32 = 7
	stringType  uint32 = 8
	arrayType   uint32 = 9
)

// A file collects the three sections of a GGUF file: the settings, the index of the tensors, and their data.
type file struct {
	settingCount, tensorCount uint64
	settings, index, data     []byte
}

// set adds a setting. The values begin with its type.
func (f *file) set(key string, values ...any) {
	f.settingCount++
	f.settings = encode(f.settings, key)
	f.settings = encode(f.settings, values...)
}

func (f *file) setInt(key string, value int) { f.set(key, uint32Type, uint32(value)) }

func (f *file) setString(key, value string) { f.set(key, stringType, value) }

func (f *file) setStrings(key string, values []string) {
	f.set(key, arrayType, stringType, uint64(len(values)))
	for _, value := range values {
		f.settings = encode(f.settings, value)
	}
}

// addTensor adds a tensor. Its shape begins with the length of a row.
func (f *file) addTensor(name string, values []float32, shape ...int) {
	f.tensorCount++
	f.index = encode(f.index, name, uint32(len(shape)))
	for _, length := range shape {
		f.index = encode(f.index, uint64(length))
	}
	f.index = encode(f.index, float32Tensor, uint64(len(f.data)))
	f.data = pad(encode(f.data, values))
}

func (f *file) bytes() []byte {
	head := encode([]byte("GGUF"), ggufVersion, f.tensorCount, f.settingCount, f.settings, f.index)
	return append(pad(head), f.data...)
}

// encode appends strings, each after its length, and values of a fixed size.
func encode(out []byte, values ...any) []byte {
	for _, value := range values {
		if text, ok := value.(string); ok {
			out = binary.LittleEndian.AppendUint64(out, uint64(len(text)))
			value = []byte(text)
		}
		var err error
		out, err = binary.Append(out, binary.LittleEndian, value)
		if err != nil {
			panic(err) // this package has passed a type that GGUF lacks
		}
	}
	return out
}

func pad(data []byte) []byte {
	missing := (alignment - len(data)%alignment) % alignment
	return append(data, make([]byte, missing)...)
}
