sig Debts { amounts: String -> Int }

fact Owed { all amount: Debts.amounts[String] | amount > 0 }
