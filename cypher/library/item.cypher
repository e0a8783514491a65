// One row if the library has this item, and otherwise none.
MATCH (i:LibraryItem {dig_key: coalesce($library, 'main') + ':' + $item})
RETURN i.id AS item
