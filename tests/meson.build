subdir('unit')
subdir('bench')
subdir('cli')
subdir('fuzz')
