// Singly linked lists. A series keeps the declarations and the first few facts.
sig Node { next: lone Node }
sig List { first: one Node }

fact Owned { all node: Node | one owner: List | node in owner.first.*next }

fact Finite { no node: Node | node in node.^next }
