//! From dumps to verdicts: reads, maps and checks them in order.
