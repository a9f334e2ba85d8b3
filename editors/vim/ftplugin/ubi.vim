runtime ftplugin/jubi.vim
