"""Why a query is wrong: repairs, counter-examples, doubts about the gold, and the first wrong step."""
