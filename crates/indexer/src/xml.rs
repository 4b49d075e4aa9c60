//! Empty: the escaper is `ontograph_warehouse::xml`.
