mission: Get the shop ready for the sale
checks: [sh test.sh]
roles:
  developer: {command: sh developer.sh, count: 3}
  reviewer: {command: sh reviewer.sh, count: 2}
tasks:
  - {id: sum, title: Add up the cart, criteria: [Two and three make 5]}
  - {id: sale, title: Take a tenth off, criteria: [A missing price is an error]}
  - {id: cents, title: Show the cents, criteria: [5 is shown as 5.00]}
