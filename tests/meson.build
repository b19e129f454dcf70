subdir('unit')
subdir('bench')
subdir('cli')
