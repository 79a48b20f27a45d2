package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const (
	certificateFile = "server.crt"
	keyFile         = "server.key"
	tokensFile      = "tokens.csv"
)

// identity is how a cluster and its admin know each other.
type identity struct {
	certificate []byte // PEM, self-signed, for 127.0.0.1
	adminToken  string
}

// newIdentity also writes the files from which the API server reads it.
func newIdentity(t testing.TB, dir string) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)

	id := identity{certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), adminToken: rand.Text()}
	for name, content := range map[string][]byte{
		certificateFile: id.certificate,
		keyFile:         pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
		tokensFile:      []byte(id.adminToken + ",admin,admin,system:masters\n"),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return id
}

const kubeconfigText = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %q}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority-data: %q}}]
users: [{name: test, user: {token: %q}}]
`

// kubeconfig writes a file with one context, "test", and returns its path.
func (id identity) kubeconfig(t testing.TB, address, namespace, token string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Sprintf(kubeconfigText, namespace, address, base64.StdEncoding.EncodeToString(id.certificate), token)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
