"""Aggregates, scans, windows and table functions. A group is a row whose columns are lists.

A plan that has any of them is a `pipeline` of steps, and each step runs ordinary queries:

    rows -> Grouping -> Windowing -> Unnesting -> outputs

As a plan is made, `collect` finds the calls that take a group's values, and `aggregates` says what
the built-in ones stand for. As it runs, `numbering` finds each row's group, `arrangement` puts a
group's rows side by side, and `lists` makes each group, or each row's frame, a view of them.
`totals` and `sliding` are the built-ins that need not read each list.
"""
