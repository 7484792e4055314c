<system version="1">
  <cpu host_hash="0x1" numaid="0" affinity="00000f0f" arch="x86_64">
    <pci busid="0000:10:00.0" class="0x060400">
      <pci busid="0000:12:00.0" class="0x030200" vendor="0x10de" device="0x2330"
           link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="90" rank="1">
          <nvlink target="0000:05:00.0" count="4" tclass="0x068000"/>
          <nvlink target="0000:06:00.0" count="5" tclass="0x068000"/>
          <c2c bw="40000" count="10"/>
        </gpu>
      </pci>
      <pci busid="0000:13:00.0" class="0x020700" link_speed="Unknown" link_width="255">
        <nic><net name="mlx5_2" dev="0" speed="400000" port="1"/></nic>
      </pci>
    </pci>
    <pci busid="0000:20:00.0" class="0x020700">
      <nic><net name="mlx5_0" dev="1" speed="400000" port="1"/></nic>
    </pci>
    <nic><net name="docker0" dev="2" speed="10000" port="0"/></nic>
  </cpu>
  <cpu host_hash="0x1" numaid="1" affinity="0000f0f0">
    <pci busid="0000:92:00.0" class="0x03">
      <gpu dev="1" sm="90" rank="0">
        <nvlink target="0000:12:00.0" count="2" tclass="0x030200"/>
      </gpu>
    </pci>
    <pci busid="0000:93:00.0" class="0x020700">
      <nic>
        <net name="mlx5_4" dev="3" speed="200000" port="1"/>
        <net name="mlx5_5" dev="4" speed="200000" port="2"/>
        <net name="mlx5_4+mlx5_5" dev="5" speed="400000" port="1"/>
      </nic>
    </pci>
  </cpu>
</system>
