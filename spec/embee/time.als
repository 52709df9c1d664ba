// Points in time. Opening this module gives the signature Instant, and `<` on instants.
// A duration is a Decimal number of seconds.
module embee/time

open embee/decimal

// The time that an ISO 8601 text names, such as "2026-01-01T00:00:00Z".
fun instant[text: String]: lone Instant { builtin/instant[text] }

fun elapsed[from, to: Instant]: Decimal { builtin/elapsed[from, to] }
fun shift[start: Instant, seconds: Decimal]: lone Instant { builtin/shift[start, seconds] }

fun minutes[count: Decimal]: Decimal { count fun/mul 60 }
fun hours[count: Decimal]: Decimal { count fun/mul 3600 }
// Always 24 hours, whatever the clocks of some zone do.
fun days[count: Decimal]: Decimal { count fun/mul 86400 }

fun min[among: set Instant]: lone among { { i: among | no j: among | builtin/less[j, i] } }
fun max[among: set Instant]: lone among { { i: among | no j: among | builtin/less[i, j] } }
