package recipe

// PreferEndpoint reads a model_repo that is the name of a configured endpoint as that endpoint, since a lone
// name such as gpt2 can be either. With a revision, or with the Hub's address before it, it stays a repo.
func (d *Draft) PreferEndpoint(configured func(name string) bool) {
	if name := d.root.get("model_repo"); name.text != "" && !d.hasAny("endpoint", "revision") && configured(name.text) {
		d.root.put("endpoint", name)
		d.root.put("model_repo", value{})
	}
}
