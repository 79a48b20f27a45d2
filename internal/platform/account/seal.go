package account

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
)

// Seal encrypts data that a caller must send back, and may neither read nor change. It opens only in the same scope.
func (p Pseudonyms) Seal(scope string, data []byte) string {
	return base64.RawURLEncoding.EncodeToString(p.cipher(scope).Seal(nil, nil, data, nil))
}

// Open returns what [Pseudonyms.Seal] was given.
func (p Pseudonyms) Open(scope, sealed string) ([]byte, error) {
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil {
		return nil, err
	}
	return p.cipher(scope).Open(nil, nil, data, nil)
}

// Random returns bytes that are always the same for a scope, and that no caller can predict.
func (p Pseudonyms) Random(scope string) [32]byte {
	return sha256.Sum256([]byte(p.digest("(random)\n"+scope) + p.key))
}

func (p Pseudonyms) cipher(scope string) cipher.AEAD {
	key := p.Random("(seal)\n" + scope)
	block, _ := aes.NewCipher(key[:])              // it fails only for a key of another size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and this for a block that is not AES
	return aead
}
