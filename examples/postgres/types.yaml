# Cluster-scoped: an administrator applies these once.
apiVersion: hearth.dev/v1alpha1
kind: ResourceType
metadata:
  name: postgresql-role
spec:
  typeName: Example::PostgreSQL::Role
  description: A role that can log in.
  properties:
    prefix: {type: string, required: true, updateAllowed: false}
    password: {type: string, required: true, sensitive: true}
    connection_limit: {type: integer, default: -1}
  attributes:
    name: {}
    dsn: {sensitive: true, description: A libpq connection string without a database.}
---
apiVersion: hearth.dev/v1alpha1
kind: ResourceType
metadata:
  name: postgresql-database
spec:
  typeName: Example::PostgreSQL::Database
  description: A database that only its owner can connect to.
  holdsData: true
  properties:
    prefix: {type: string, required: true, updateAllowed: false}
    owner: {type: string, required: true}
    encoding: {type: string, default: UTF8, updateAllowed: false}
  attributes:
    name: {}
