sig Crate { var parent: lone Crate, var children: set Crate }

pred clear[c: Crate] { no c.children' and no c.children.parent' }
