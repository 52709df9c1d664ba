// Truth values as atoms, for fields that hold one.
module util/boolean

abstract sig Bool {}
one sig True, False extends Bool {}

pred isTrue[value: Bool] { value in True }
pred isFalse[value: Bool] { value in False }

fun Not[value: Bool]: Bool { Bool - value }

// These ask which atoms are among the arguments, so an empty argument is passed over.
fun And[a, b: Bool]: Bool { a + b in True => True else False }
fun Nand[a, b: Bool]: Bool { False in a + b => True else False }
fun Or[a, b: Bool]: Bool { True in a + b => True else False }
fun Nor[a, b: Bool]: Bool { a + b in False => True else False }
fun Xor[a, b: Bool]: Bool { Bool in a + b => True else False }
