sig Wallet { coins: Int }

fact Solvent { all w: Wallet | w.coins >= 0 }
