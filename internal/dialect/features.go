package dialect

// features are what the code that all dialects share must know of one, beyond its SQL.
type features struct {
	inheritance       bool // a table can show others' rows, which ONLY leaves out
	transactionalDDL  bool // a table is made whole within the transaction of its rows, where a failure needs a savepoint
	lazyCounters      bool // one does not move past a number that is written to its column
	anyNumeric        bool // a decimal needs no precision, and may be NaN
	typeSuffixes      bool // a type can end in [] or WITH TIME ZONE
	localKeyNames     bool // two tables' foreign keys may have one name
	indexPrefixes     bool
	bracketedDefaults bool // long text and JSON take a default only as an expression
	zeroDates         bool
	uncheckedKeys     bool // a foreign key is added without a look at the rows, and ignores SET DEFAULT
	rowVersions       bool // eight bytes that grow with each change
	lacksRestrict     bool
}

func (mysql) features() features {
	return features{indexPrefixes: true, bracketedDefaults: true, zeroDates: true, uncheckedKeys: true}
}

func (postgres) features() features {
	return features{inheritance: true, transactionalDDL: true, lazyCounters: true, anyNumeric: true, typeSuffixes: true, localKeyNames: true}
}

func (sqlServer) features() features { return features{rowVersions: true, lacksRestrict: true} }
