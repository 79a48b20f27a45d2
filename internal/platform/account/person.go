package account

import "strings"

// PersonID names a [Person] for good, whatever becomes of their address.
type PersonID string

// Person is someone who signs in through an identity provider, and has no key.
type Person struct {
	Issuer, Subject string
	Email           string // empty unless the provider has verified it
	Role            Role
}

const personPrefix = "person-"

// NamesPerson reports whether a name is an e-mail address or a [PersonID].
func NamesPerson(name string) bool {
	return strings.Contains(name, "@") || strings.HasPrefix(name, personPrefix)
}

func (p Person) id() PersonID { return PersonID(personPrefix + hash(p.Issuer + "\n" + p.Subject)[:20]) }

// owner is never a name that people choose for themselves, since an owner's name is the right to their submissions.
func (p Person) owner() string {
	if ownerPattern.MatchString(p.Email) {
		return p.Email
	}
	return string(p.id())
}
