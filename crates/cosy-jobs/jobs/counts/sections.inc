; Included by sections.fio.
rw=write
size=128k
