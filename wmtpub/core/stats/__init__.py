"""Statistical functions on numbers and arrays, independent of records and plans."""
