self-hosted-runner:
  labels: [tf1.14-windows-gpu]
