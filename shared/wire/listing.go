package wire

// MaxListNames is how many destinations a listing may ask for by name.
const MaxListNames = 200

// ListRequest asks for one page of a project's queues or topics.
type ListRequest struct {
	Prefix string   `query:"prefix" doc:"Only names that start with this."`
	Names  []string `query:"names" doc:"Only these, up to 200, in one page. Missing ones are left out."`
	Status bool     `query:"status" doc:"Add the status of each, read in parallel."`
	Paging
}

// Listed is a destination in a listing.
type Listed struct {
	Destination
	Status *Status `json:"status,omitzero" doc:"Only with status=true, and absent if it could not be read."`
}
