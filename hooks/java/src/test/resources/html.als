sig Node { parentNode: lone Element, siblingIndex: one Int }
sig Element extends Node { childNodes: seq Node }

fact ParentHoldsChild { all n: Node, p: n.parentNode | p.childNodes[n.siblingIndex] = n }
fact ChildKnowsParent { all p: Element, n: p.childNodes.elems | n.parentNode = p }
