sig Bank {}
sig Account { var balance: Int }

pred covered[b: Bank, source, target: Account, amount: Int] { source.balance >= amount }

pred transfer[b: Bank, source, target: Account, amount: Int] {
  source.balance' = minus[source.balance, amount]
  target.balance' = plus[target.balance, amount]
  all a: Account - source - target | a.balance' = a.balance
}

fact Covered { all a: Account | a.balance >= 0 }
