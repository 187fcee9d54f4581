package wire

// DurableKeyPrefix starts an Idempotency-Key that is remembered for as long as
// its destination exists, and not only for dedupSeconds. Each such publish
// leaves a small item behind, so it suits large batches.
const DurableKeyPrefix = "durable:"
