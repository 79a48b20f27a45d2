package pipeline

import "context"

// triggerFamilyFriendly is where safety scoring starts. With no judge to ask,
// the score stays null, which means not measured.
func (r *run) triggerFamilyFriendly(ctx context.Context) error {
	return r.skip(ctx, "this server has no safety judge, so family_friendly_score stays null")
}
