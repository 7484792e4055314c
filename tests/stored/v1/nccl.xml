<system version="1">
  <cpu numaid="0" affinity="00000033" package="0">
    <pci busid="0000:11:00.0" class="0x060400" host_bridge="0000:10">
      <pci busid="0000:13:00.0" class="0x030200" vendor="0x10de" device="0x740f"></pci>
      <pci busid="0000:14:00.0" class="0x020700" vendor="0x15b3" device="0x740f"></pci>
    </pci>
  </cpu>
  <cpu numaid="1" affinity="000000cc" package="1">
    <pci busid="0000:21:00.0" class="0x060400" host_bridge="0000:20">
      <pci busid="0000:23:00.0" class="0x030200" vendor="0x10de" device="0x740f"></pci>
      <pci busid="0000:24:00.0" class="0x020700" vendor="0x15b3" device="0x740f"></pci>
    </pci>
  </cpu>
</system>
