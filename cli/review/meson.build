page_files = []
page_names = [
  'api.js',
  'clip.js',
  'commands.js',
  'dom.js',
  'grid.js',
  'index.html',
  'main.js',
  'people.js',
  'player.js',
  'stage.js',
  'style.css',
  'tracks.js',
  'viewer.js',
]
foreach name : page_names
  page_files += '{"' + name + '", R"text(' + fs.read(name) + ')text"}'
endforeach
review_page = configure_file(input: 'page.cpp.in', output: 'page.cpp', configuration: {'FILES': ', '.join(page_files)})
