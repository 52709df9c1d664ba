sig Key {}
sig Item {}
sig Index { var entries: Key -> lone Item }

pred put[i: Index, key: Key, item: Item] { i.entries' = i.entries ++ key -> item }
pred remove[i: Index, key: Key] { i.entries' = i.entries - key -> Item }
