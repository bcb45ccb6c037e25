apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: orders
spec:
  template:
    heat_template_version: "2021-04-16"
    parameters:
      connections: {type: number, default: 20}
      encoding: {type: string, default: UTF8}
      rotation: {type: string, default: "1", description: Change it for a new password.}
    resources:
      password:
        type: OS::Heat::RandomString
        properties:
          salt: {get_param: rotation}
      role:
        type: Example::PostgreSQL::Role
        properties:
          prefix: orders
          password: {get_attr: [password, value]}
          connection_limit: {get_param: connections}
      database:
        type: Example::PostgreSQL::Database
        properties:
          prefix: orders
          owner: {get_resource: role}
          encoding: {get_param: encoding}
      access:
        type: Kubernetes::Object
        properties:
          apiVersion: v1
          kind: Secret
          metadata: {name: orders-database}
          stringData:
            dsn:
              list_join: [" dbname=", [{get_attr: [role, dsn]}, {get_resource: database}]]
    outputs:
      role: {value: {get_attr: [role, name]}}
      database: {value: {get_attr: [database, name]}}
