# Scripts stand in for agents. Without these roles, `fleet init` chooses among the harnesses that you have.
roles:
  developer: {command: sh stand-ins/developer.sh}
  reviewer: {command: sh stand-ins/reviewer.sh}
