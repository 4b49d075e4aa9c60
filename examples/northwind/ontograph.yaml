# Databases of its own, so that the example does not mix with another lake or graph.
ontology: ontology
source_database: northwind_lake
graph_database: northwind_graph
