# Two resources that stand for nothing, and fail, hang or are replaced on request.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: rehearsal
spec:
  template:
    heat_template_version: 2021-04-16
    parameters:
      version: {type: string, default: one}
      fail: {type: boolean, default: false}
      seconds: {type: number, default: 0, description: How long an update takes; -1 is for ever.}
    resources:
      database:
        type: OS::Heat::TestResource
        properties:
          value: {get_param: version}
          update_replace_value: {get_param: version}
      application:
        type: OS::Heat::TestResource
        properties:
          value: {get_attr: [database, output]}
          fail: {get_param: fail}
          action_wait_secs:
            update: {get_param: seconds}
    outputs:
      version:
        value: {get_attr: [application, output]}
