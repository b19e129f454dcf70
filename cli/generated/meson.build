# The man page and the completions, which the program writes from its own declarations.
generated_files = {
  'man': ['facemill.1', get_option('mandir') / 'man1'],
  'bash': ['facemill.bash', get_option('datadir') / 'bash-completion/completions'],
  'zsh': ['_facemill', get_option('datadir') / 'zsh/site-functions'],
  'fish': ['facemill.fish', get_option('datadir') / 'fish/vendor_completions.d'],
}
foreach kind, place : generated_files
  custom_target(
    kind + '_file',
    output: place[0],
    command: [facemill, '--generate', kind],
    capture: true,
    install: true,
    install_dir: place[1],
  )
endforeach
