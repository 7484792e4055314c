<system version="2"><cpu numaid="0" affinity="ff">
<pci busid="0000:11:00.0" class="0x038000"><gpu dev="0" gcn="gfx90a"><xgmi target="0000:12:00.0" count="2" tclass="0x038000"/></gpu></pci>
<pci busid="0000:12:00.0" class="0x038000"><gpu dev="1" gcn="gfx90a"/></pci>
</cpu></system>
