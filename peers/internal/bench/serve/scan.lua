-- A sysbench workload in which an event is one full scan of the table that --table names.
sysbench.cmdline.options = {table = {"the table to read", "lineitem"}}

local session, statement

function thread_init()
  session = sysbench.sql.driver():connect()
  statement = string.format("SELECT * FROM %s", sysbench.opt.table)
end

function event()
  session:query(statement)
end
