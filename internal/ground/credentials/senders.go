package credentials

import "time"

// Senders names the clusters that hold a token which has not expired.
func (t *Tokens) Senders() (clusters []string, err error) {
	issued, err := t.List()
	for _, token := range issued {
		if token.Role == Cluster && !token.Expired(time.Now()) {
			clusters = append(clusters, token.Name)
		}
	}
	return clusters, err
}
