// Macros for models that carry time as the last column of each changing field.
module util/time

open util/ordering[Time]

sig Time {}

// The declaration of a field with one value, or with a set of them, at each time.
// As in Alloy, the `one` is lost on the way out of the macro, and a warning says so.
let dynamic[values] = values one -> Time
let dynamicSet[values] = values -> Time

// An action is a predicate on two times.
let then[earlier, later, from, to] { some between: Time | earlier[from, between] and later[between, to] }

// A loop of at most N rounds is whileN. A round whose condition fails takes no time.
private let round[condition, action, from, to] { condition[from] implies action[from, to] else from = to }

let while0[condition, action, from, to] { from = to and not condition[from] }
let while1[condition, action, from, to] { then[round[condition, action], while0[condition, action], from, to] }
let while2[condition, action, from, to] { then[round[condition, action], while1[condition, action], from, to] }
let while3[condition, action, from, to] { then[round[condition, action], while2[condition, action], from, to] }
let while4[condition, action, from, to] { then[round[condition, action], while3[condition, action], from, to] }
let while5[condition, action, from, to] { then[round[condition, action], while4[condition, action], from, to] }
let while6[condition, action, from, to] { then[round[condition, action], while5[condition, action], from, to] }
let while7[condition, action, from, to] { then[round[condition, action], while6[condition, action], from, to] }
let while8[condition, action, from, to] { then[round[condition, action], while7[condition, action], from, to] }
let while9[condition, action, from, to] { then[round[condition, action], while8[condition, action], from, to] }
let while = while3
