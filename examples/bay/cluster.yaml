# What a Bay is made of: a master, its address, a join token and a group of nodes.
heat_template_version: 2021-04-16

parameters:
  image: {type: string}
  node_count:
    type: number
    constraints:
      - range: {min: 1, max: 50}

resources:
  token:
    type: OS::Heat::RandomString

  join:
    type: Kubernetes::Object
    properties:
      apiVersion: v1
      kind: Secret
      stringData: {JOIN_TOKEN: {get_attr: [token, value]}}

  api:
    type: Kubernetes::Object
    properties:
      apiVersion: v1
      kind: Service
      spec:
        selector: {bay-master: {get_param: "OS::stack_name"}}
        ports: [{port: 6443}]

  master:
    type: Kubernetes::Object
    properties:
      apiVersion: v1
      kind: Pod
      metadata:
        labels: {bay-master: {get_param: "OS::stack_name"}}
      spec:
        containers:
          - name: master
            image: {get_param: image}
            envFrom: [{secretRef: {name: {get_resource: join}}}]

  nodes:
    type: OS::Heat::ResourceGroup
    depends_on: master
    properties:
      count: {get_param: node_count}
      resource_def:
        type: Kubernetes::Object
        properties:
          apiVersion: v1
          kind: Pod
          spec:
            containers:
              - name: node
                image: {get_param: image}
                env: [{name: MASTER, value: {get_resource: api}}]
                envFrom: [{secretRef: {name: {get_resource: join}}}]

outputs:
  api_address: {value: {get_attr: [api, spec, clusterIP]}}
  nodes: {value: {get_attr: [nodes, refs]}}
