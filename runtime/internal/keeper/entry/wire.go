package entry

import (
	"io"
	"syscall"
)

// A message is a length of four bytes, and then fields that each end in NUL. Descriptors ride on the length.

// Send writes a message to a socket. No field may hold a NUL.
func Send(socket int, fields []string, files []int) error {
	data := make([]byte, 4, 64)
	for _, field := range fields {
		data = append(append(data, field...), 0)
	}
	size := len(data) - 4
	data[0], data[1], data[2], data[3] = byte(size>>24), byte(size>>16), byte(size>>8), byte(size)
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(files...)
	}
	for len(data) > 0 {
		count, err := syscall.SendmsgN(socket, data, rights, nil, 0)
		if err == syscall.EINTR {
			continue
		} else if err != nil {
			return err
		}
		data, rights = data[count:], nil
	}
	return nil
}

// Receive reads a message of at most limit bytes from a socket. The caller closes the files, even after an error.
func Receive(socket, limit int) (fields []string, files []int, err error) {
	var head [4]byte
	if files, err = fill(socket, head[:]); err != nil {
		return nil, files, err
	}
	size := int(head[0])<<24 | int(head[1])<<16 | int(head[2])<<8 | int(head[3])
	if size > limit {
		return nil, files, syscall.EMSGSIZE
	}
	data := make([]byte, size)
	stray, err := fill(socket, data)
	files = append(files, stray...)
	if err != nil {
		return nil, files, err
	}
	start := 0
	for i, b := range data {
		if b == 0 {
			fields, start = append(fields, string(data[start:i])), i+1
		}
	}
	return fields, files, nil
}

func fill(socket int, data []byte) (files []int, err error) {
	control := make([]byte, syscall.CmsgSpace(3*4))
	for len(data) > 0 {
		count, controlSize, _, _, err := syscall.Recvmsg(socket, data, control, 0)
		switch {
		case err == syscall.EINTR:
			continue
		case err != nil:
			return files, err
		case count == 0:
			return files, io.EOF
		}
		if messages, err := syscall.ParseSocketControlMessage(control[:controlSize]); err == nil && len(messages) > 0 {
			more, err := syscall.ParseUnixRights(&messages[0])
			if err != nil {
				return files, err
			}
			files = append(files, more...)
		}
		data = data[count:]
	}
	return files, nil
}
