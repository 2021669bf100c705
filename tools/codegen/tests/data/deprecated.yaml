deprecated:
  - name: compiled
    replace: 'torch.fast("100%", sep=''\'')??! – soon'
  - name: blend.out
