providers: [echo]
prompts:
  - {label: plain, raw: "SECRET-TRANSCRIPT {{word}}"}
  - {label: loud, raw: "SECRET-TRANSCRIPT {{word | upper}}"}
tests:
  - {description: lower case, vars: {word: apple}, assert: [{type: contains, value: apple}]}
  - {description: any case, vars: {word: pear}, assert: [{type: icontains, value: pear}]}
  - {vars: {word: [fig, plum]}, assert: [{type: contains, value: fig}]}
