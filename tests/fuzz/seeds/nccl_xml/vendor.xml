<!-- A vendor's file -->
<system version="1">
<cpu numaid="0" affinity="0f"><pci busid="ffff:ff:00.0" class="0x060400">
    <pci busid="0000:00:10.0" class="0x030200" link_speed="16 GT/s" link_width="16"/>
    <pci busid="0000:00:03.0" class="0x020700" link_speed="8 GT/s" link_width="16"/></pci><pci busid="ffff:ff:01.0" class="0x060400">
    <pci busid="0000:00:11.0" class="0x030200" link_speed="16 GT/s" link_width="16"/>
    <pci busid="0000:00:02.0" class="0x020700" link_speed="8 GT/s" link_width="16"/></pci></cpu>
<cpu numaid="1" affinity="f0"><pci busid="ffff:ff:02.0" class="0x060400">
    <pci busid="0000:00:12.0" class="0x030200" link_speed="16 GT/s" link_width="16"/>
    <pci busid="0000:00:01.0" class="0x020700" link_speed="8 GT/s" link_width="16"/></pci><pci busid="ffff:ff:03.0" class="0x060400">
    <pci busid="0000:00:13.0" class="0x030200" link_speed="16 GT/s" link_width="16"/>
    <pci busid="0000:00:00.0" class="0x020700" link_speed="8 GT/s" link_width="16"/></pci></cpu>
</system>
